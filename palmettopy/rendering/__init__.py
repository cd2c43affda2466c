"""Render plain data as text, HTML, CSV, Markdown, LaTeX and figures. This package is independent of scoring."""
