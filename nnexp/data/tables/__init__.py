"""From a file as someone saved it to a `Dataset`.

`files` gives cells, `layout` and `header` find the table among them, `values`, `dates` and
`columns` give the cells types, `audit` looks for what would mislead a network, `dependence` and
`resemblance` find what to split by, `separating` applies it, and `loading` puts these together.
`new_rows` reads a further file like the first, and `comparing` checks its values.
`threads` spreads a long table's columns over the cores.
"""
