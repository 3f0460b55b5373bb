"""An interactive map: summaries by node for shared pages, and a fuller tool for JupyterLab."""
