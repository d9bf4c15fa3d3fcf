"""HTML pages and plots, made from finished results."""
