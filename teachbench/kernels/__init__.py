"""What all compiled code shares. Its results have the same bits on every processor.

So nothing here reorders a sum, leaves fusing to the compiler, or calls BLAS or the C library.
"""
