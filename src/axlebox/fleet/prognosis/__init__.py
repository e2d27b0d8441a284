"""From one wheel's runs to its state and its future. Nothing here knows the database.

`packed_run` -> `levels` -> `pooling` -> `combining` give the state, `growth` -> `forecast` the dates, and `entry`
puts both on the work list. `trends` draws them.
"""
