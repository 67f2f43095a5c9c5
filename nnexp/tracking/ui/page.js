const SWEEP_ID = /\d{8}-\d{6}-[0-9a-f]{4}/;

// MLflow applies a saved view only while the address has no filter or order, and then writes the
// view's own into it. So after Back or a reload, take them out until the view is applied.
function keepSavedViews() {
  const SEARCH = [
    "searchFilter",
    "orderByKey",
    "orderByAsc",
    "startTime",
    "lifecycleFilter",
    "modelVersionFilter",
    "datasetsFilter",
  ];
  const replace = history.replaceState.bind(history);
  const push = history.pushState.bind(history);
  let shownView = null;
  let wanted = null; // the address to go back to, with the user's own filter and order

  function address() {
    const [path, ...rest] = location.hash.split("?");
    const query = new URLSearchParams(rest.join("?"));
    const key = path.endsWith("/runs") && query.get("viewStateShareKey");
    const hasSearch = SEARCH.some((name) => query.has(name));
    return { path, query, hasSearch, view: key ? `${path} ${key}` : null };
  }

  function arrive() {
    const { path, query, hasSearch, view } = address();
    wanted = view && view !== shownView && hasSearch ? location.hash : null;
    shownView = view;
    if (wanted) {
      for (const name of SEARCH) query.delete(name);
      replace(history.state, "", `${path}?${query}`);
    }
  }

  function restore() {
    if (wanted) {
      replace(history.state, "", wanted);
      dispatchEvent(new PopStateEvent("popstate", { state: history.state }));
    }
  }

  history.pushState = (...values) => {
    push(...values);
    shownView = address().view;
    wanted = null;
  };
  history.replaceState = (...values) => {
    replace(...values);
    const { hasSearch, view } = address();
    if (view !== shownView) wanted = null;
    shownView = view;
    if (hasSearch) setTimeout(restore);
  };
  addEventListener("popstate", arrive);
  arrive();
}

// All views share the experiment's description, which links to the latest sweep's report.
function linkReportOf(runId) {
  for (const link of document.querySelectorAll('a[href*="/artifacts/report.html"]')) {
    const label = link.firstChild;
    if (label?.nodeValue === "Open the latest report") link.dataset.latest = link.href;
    if (!link.dataset.latest) continue;
    const { latest } = link.dataset;
    link.href = runId ? latest.replace(/\/runs\/\w+/, `/runs/${runId}`) : latest;
    label.nodeValue = runId ? "Open this sweep's report" : "Open the latest report";
  }
}

// MLflow keeps a view's title when one leaves it for the runs of another sweep.
function forgetStaleWinner() {
  const query = "//div/text()[contains(., '★') and contains(., ' · sweep ')]";
  const found = document.evaluate(query, document, null, XPathResult.FIRST_ORDERED_NODE_TYPE);
  const title = found.singleNodeValue;
  const sweep = title?.nodeValue.match(SWEEP_ID)?.[0];
  if (sweep && !location.hash.includes(sweep)) title.nodeValue = "Curves by epoch";
}

// Beside charts MLflow lists only names, and a run's name must not change when it wins.
function markWinners() {
  const style = document.head.appendChild(document.createElement("style"));

  let winner = null; // of the sweep whose view is open

  async function mark() {
    winner = null;
    const experiment = location.hash.match(/^#\/experiments\/(\d+)/)?.[1];
    if (!experiment) return;
    const sweep = location.hash.match(SWEEP_ID)?.[0]; // in the view's key, or the filter
    const answer = await fetch("ajax-api/2.0/mlflow/runs/search", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({
        experiment_ids: [experiment],
        filter: `tags.winner = 'true'${sweep ? ` and tags.sweep = '${sweep}'` : ""}`,
        max_results: 100,
      }),
    });
    const { runs = [] } = await answer.json();
    if (sweep && location.hash.includes(sweep)) winner = runs[0]?.info.run_id;
    style.textContent = runs
      .map((run) => `.ag-cell a[href*="/runs/${CSS.escape(run.info.run_id)}"] { --mark: "★ "; }`)
      .join("\n");
  }

  // A running sweep has no winner yet, and MLflow changes pages without an event.
  let marked = { hash: null, at: 0 };
  setInterval(() => {
    linkReportOf(winner);
    forgetStaleWinner();
    const isFresh = marked.hash === location.hash && Date.now() - marked.at < 30_000;
    if (isFresh || document.hidden) return;
    marked = { hash: location.hash, at: Date.now() };
    mark();
  }, 500);
}

keepSavedViews();
markWinners();
// Or MLflow's assistant covers a third of the page on a first visit.
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
// Or a run's page comes with the menus for language models.
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
