"""This package computes figures, such as TPR and ROC AUC, from true labels and predictions."""
