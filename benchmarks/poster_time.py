"""The CPU time of a poster. Run it in the folder of a study whose figures are drawn."""

import time

from wattmark import paths
from wattmark.study.loading import load_study


def main() -> None:
    study, start_s = load_study(), time.process_time()
    from wattmark.publishing.poster import write_poster

    imported_s = time.process_time()
    write_poster(study, paths.RESULTS)
    print(f"Imports: {imported_s - start_s:.2f} s. The poster: {time.process_time() - imported_s:.2f} s.")


if __name__ == "__main__":
    main()
