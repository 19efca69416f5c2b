REACHED_FAIL_ON, COULD_NOT_RUN, INTERRUPTED = 1, 2, 130  # exit codes


class CcbertError(Exception):
    """An expected problem. Its message is one sentence that gives the remedy."""
