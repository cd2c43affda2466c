from .api.building import build_index as build_index
from .api.building import convert_index as convert_index
from .api.building import merge_indexes as merge_indexes
from .api.index import Index as Index
from .api.index import open_index as open_index
from .api.results_table import compare as compare
from .api.texts import score as score
from .coherence.confirmation import Evidence as Evidence
from .coherence.measure import Measure as Measure
from .coherence.scores import Scores as Scores
from .compat.coherence_model import CoherenceModel as CoherenceModel
from .evaluation.comparison.results_table import ResultsTable as ResultsTable
from .evaluation.comparison.runs import Run as Run
from .evaluation.comparison.summary import Comparison as Comparison
from .evaluation.correlation import Evaluation as Evaluation
from .evaluation.explanation import Explanation as Explanation
from .exceptions import BadIndexError as BadIndexError
from .exceptions import InputError as InputError
from .exceptions import PalmettoError as PalmettoError
from .exceptions import PalmettoWarning as PalmettoWarning
from .topics import Topics as Topics
from .topics import read_topics as read_topics
from .vocabulary.counts import Counts as Counts
from .vocabulary.word_lists import Related as Related
from .vocabulary.word_lists import Vocabulary as Vocabulary
from .vocabulary.word_matrix import Matrix as Matrix

__version__: str
