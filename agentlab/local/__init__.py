"""The model that made the recordings, live on this computer.

model.py says where its file is, and download.py makes that file. shared.py keeps one server for all of a learner's
kernels, and relay.py sends it their requests. serving.py starts the server behind `agentlab serve` and `--local`.
launcher.py starts every server, and warming.py has the shared one read a prompt before it is needed.
embedding.py is lesson 18's second model.
"""
