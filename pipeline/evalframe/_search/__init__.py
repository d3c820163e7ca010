"""Finds weak segments: choose columns, screen every crossing, drop repeats, test what is left."""

from evalframe._search.options import SearchOptions, check_search_options
from evalframe._search.search import Search, SearchSettings, search_source

__all__ = ["Search", "SearchOptions", "SearchSettings", "check_search_options", "search_source"]
