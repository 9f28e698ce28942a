"""Random forests, from arrays to arrays.

Each part imports only from those before it: intrinsics, coding, trees, sparse_rows, predicting, and then growing,
explaining and storage, and last survival.
"""
