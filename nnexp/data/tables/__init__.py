"""From a file as someone saved it to a `Dataset`.

`files` gives cells, `layout` finds the table among them, `values` and `columns` give the cells
types, `audit` looks for what would mislead a network, and `loading` puts these together.
"""
