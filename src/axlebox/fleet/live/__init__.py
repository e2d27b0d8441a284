"""Following a `folder` or a `stream` of samples, and telling of each change in a wheel's state.

Both hand their diagnoses to a `watcher`, which moves the wheels' `states` on and keeps them in a `journal`.
"""
