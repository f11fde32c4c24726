"""Operations on plain arrays, all groups at once. Nothing here knows of frames or metrics."""
