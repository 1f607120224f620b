"""Tables as people save them.

Reading goes in three steps, which `read_table` joins:

    open_table      bytes -> named columns of untouched cells: format, encoding, separator, header
    choose_columns  some rows' cells -> each column's type
    ColumnReader    any rows' cells -> values of those types, or an error that names the cell

They are apart so that types can be chosen on training rows alone, and be kept for later files. What could
be read in two ways is a `TableError` that names the setting to settle it. `table_writer` streams a table
out, and like everything else that writes a file, it goes through `atomic_write`.
"""
