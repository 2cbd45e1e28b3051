"""`agentlab finetune`: train a LoRA adapter on conversations, and merge it into a GGUF file.

conversations.py checks the file, and examples.py turns it into tokens. gradients.py computes one batch's gradients,
training.py is the loop around that, and export.py writes and tries the result. Only the last three need torch.
"""
