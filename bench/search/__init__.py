"""What each part of the search adds, and how steady its results are."""
