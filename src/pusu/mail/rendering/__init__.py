"""As much of a browser as it takes to tell which of a page's text a reader can see."""
