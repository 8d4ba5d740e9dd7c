"""The YuNet face detector (Wu, Peng and Yu 2023), run by ONNX Runtime.

Its weights are not ours to ship. Wherever they come from, they go into one graph: faces and
scores are then the same on every machine, and found several times faster than by `yuface`'s own
code or by OpenCV.
"""
