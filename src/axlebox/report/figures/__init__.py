"""The plots. Each is an `elements.Figure`: plain dictionaries that Plotly draws in the browser."""
