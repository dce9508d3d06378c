"""From a profile to something to look at: rankings, listings, comparisons, a web page and exports."""
