"""The YuNet face detector (Wu, Peng and Yu 2023), run by ONNX Runtime.

Its weights are not ours to ship. Wherever they come from, they go into one graph: faces and
scores then do not depend on their source. It is also faster than `yuface`'s own code, by a factor
that depends on the CPU.
"""
