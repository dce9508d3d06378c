from pgokit.core.columns import I64, U32

def walk(words: U32, function_count: int, head_words: int) -> tuple[I64, I64, I64, I64, int]:
    """Each instance's first word and parent, each line's first word and instance, and the word after all.

    That last one is past the end of `words` if they are cut short.
    """
