"""What `nnexp ui` adds to MLflow's own pages. Like the saved views, browser tests hold it."""
