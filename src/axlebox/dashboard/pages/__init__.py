"""One module for each page, with the forms that post to it."""
