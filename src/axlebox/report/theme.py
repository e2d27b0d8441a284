"""One look for the pages and their plots. The colours stay apart under the common kinds of colour blindness."""

FONT = "-apple-system, Segoe UI, Roboto, Liberation Sans, sans-serif"
INK, MUTED, FAINT, GRID = "#1c2733", "#5b6877", "#aab4bf", "#e7ebef"
BLUE, LIGHT_BLUE, PALE_BLUE = "#1f5f99", "#7fa9cf", "rgba(31,95,153,0.14)"
BLUES = [[0, "#f7fafc"], [0.35, "#c3daec"], [0.7, "#4a8cc2"], [1, "#0d2f52"]]

CSS_VARIABLES = {"font": FONT, "ink": INK, "muted": MUTED, "faint": FAINT, "blue": BLUE}

_SERIES_COLOURS = [BLUE, "#d9730d", "#17735f", "#a2519b", "#56a8dc", "#b3261e", "#8a7a12", INK]
_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": FAINT,
    "zeroline": False,
    "title": {"standoff": 8, "font": {"size": 12}},
}

PLOTLY_TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "colorway": _SERIES_COLOURS,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 52, "r": 12, "t": 12, "b": 42},
        "xaxis": {**_AXIS, "showline": True, "showgrid": False, "ticks": "outside", "tickcolor": FAINT},
        "yaxis": {**_AXIS, "ticklabelstandoff": 4},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "white", "bordercolor": FAINT, "font": {"color": INK}},
    }
}
