"""What is known of a table's inputs, and how they become numbers.

`InputColumns` is the one description: each column's name, kind and values. An `Encoding` turns the described
columns into features, for models (`TableEncoder`) and for shapes (`Features`) alike.
"""
