"""Read Java Palmetto's indexes in place. They have the format of Lucene 4.2 to 4.4.

An index is a directory of segments, each with its own terms and document numbers, and a histogram file next to the
directory. Each module specifies the files that it reads, in the notation of `data_input`.
"""

from .discovery import find_index_directory, find_latest_commit
from .store import LuceneStore

__all__ = ["LuceneStore", "find_index_directory", "find_latest_commit"]
