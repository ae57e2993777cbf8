"""One function for each request. A module is imported when its first request arrives."""
