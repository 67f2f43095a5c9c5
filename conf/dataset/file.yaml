# Your own table: CSV and its relatives, Parquet or Excel
name: file
path: null       # the table
target: null     # a column's name, or its position from 0; null is the last
val_path: null   # a table of validation rows; then there is no test score
task: auto       # auto, classification, regression
drop: []         # columns to leave out
keep: []         # columns to use although they look like identifiers
header: auto     # auto, true, false
separator: auto  # auto, comma, semicolon, tab, bar, space
decimal: auto    # auto, point, comma
day_first: auto  # auto, true, false: whether 01/02/2024 is in February
encoding: auto   # auto is Unicode or Western Windows; or a name, such as cp1251
sheet: null      # a workbook's sheet, by name or position
