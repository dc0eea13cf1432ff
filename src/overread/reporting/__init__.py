"""Terminal text, pages, charts and exports. Reads results and computes nothing."""
