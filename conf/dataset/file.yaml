# Your own table: CSV and its relatives, ARFF, Parquet or Excel; also as .gz or .zip
name: file
path: null         # the table
target: null       # a column's name, or its position from 0; null is the last
val_path: null     # a table of validation rows; then there is no test score
task: auto         # auto, classification, regression
drop: []           # columns to leave out
keep: []           # columns to use although they look like identifiers
categorical: []    # columns of codes that look like numbers
group: auto        # auto, none, or the column or [columns] whose rows stay on one side of a split
order: auto        # auto, none, rows, or a column: earlier rows train, later ones validate and test
na_is_class: auto  # auto, true, false: whether NA in the target is a class
header: auto       # auto, true, false
separator: auto    # auto, comma, semicolon, tab, bar, space
decimal: auto      # auto, point, comma
day_first: auto    # auto, true, false: whether 01/02/2024 is in February
year_first: auto   # auto, true, false: whether 24-03-01 is in 2024
last_year: auto    # the latest year that two digits can mean
short_times: auto  # auto, hours, minutes: what 59:30 begins with
encoding: auto     # auto is Unicode or Western Windows; or a name, such as cp1251
sheet: null        # a workbook's sheet, by name or position
