"""Time palmettopy beside its peers, on any corpus (a document a line) and topics. docs/benchmarks.md has the results.

Needs the extra `benchmark`. Every query counts from the postings: there is no cache of answers to hit.
"""

import argparse
import platform
import tempfile
from pathlib import Path

from benchmarks import (
    builds,
    formats,
    latent_features,
    matrices,
    passages,
    queries,
    remote,
    scale,
    service,
    shapes,
    startup,
    tables,
    token_lists,
    tokenizing,
)
from benchmarks.context import BenchmarkContext

import palmettopy
from index_builder.utils.cores import count_usable_cores

SECTIONS = {
    "build": builds.run,
    "queries": queries.run,
    "passages": passages.run,
    "token-lists": token_lists.run,
    "lucene": queries.run_lucene,
    "subsets": queries.run_subsets,
    "startup": startup.run,
    "shapes": shapes.run,
    "table": tables.run,
    "formats": formats.run,
    "tokenize": tokenizing.run,
    "dump": formats.run_dump,
    "service": lambda context: service.run(context.index.path, context.topics_file, 60),
    "scale": scale.run,
    "cold": scale.run_cold,
    "remote": remote.run,
    "matrix": matrices.run,
    "matrix-scale": matrices.run_scale,
    "lftm": latent_features.run,
}
DEFAULT_SECTIONS = ["build", "queries"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("topics", type=Path)
    parser.add_argument("--sections", nargs="+", choices=[*SECTIONS, "all"], default=DEFAULT_SECTIONS)
    parser.add_argument(
        "--java", metavar="CLASSPATH", help="also time Java Palmetto 0.1.4 or later, from this class path"
    )
    parser.add_argument(
        "--lucene", type=Path, metavar="INDEX", help="for `lucene`, instead of the one that Java builds"
    )
    parser.add_argument("--dump", type=Path, help="for `dump`: a MediaWiki .bz2 dump, whose pages are repeated")
    parser.add_argument(
        "--lftm", type=Path, nargs=3, metavar=("JAR", "TEXTS", "VECTORS"), help="for `lftm`; see docs/clustering.md"
    )
    parser.add_argument(
        "--times", type=float, nargs="+", default=[10], help="for `scale`, `cold` and `matrix-scale`: sizes, in corpora"
    )
    parser.add_argument("--latency", type=float, default=50, help="for `remote`: the round-trip time in milliseconds")
    parser.add_argument("--folder", type=Path, help="keep generated inputs and indexes here, to use them again")
    arguments = parser.parse_args()

    print(f"palmettopy {palmettopy.__version__}, Python {platform.python_version()}, {count_usable_cores()} cores")
    with tempfile.TemporaryDirectory() as temporary:
        context = BenchmarkContext(arguments, arguments.folder or Path(temporary))
        for name in SECTIONS if "all" in arguments.sections else arguments.sections:
            print(f"\n## {name}\n", flush=True)
            try:
                SECTIONS[name](context)
            except ModuleNotFoundError as error:
                if error.name != "gensim":
                    raise
                print("Skipped the rest: it needs gensim, which has no build for this Python (docs/platforms.md).")


if __name__ == "__main__":
    main()
