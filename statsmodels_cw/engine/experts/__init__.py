"""A penalised mixture of experts: equations and their logit, trained to predict."""
