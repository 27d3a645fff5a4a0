"""The models that vote in an ensemble. To add one, subclass `ensemble.Member`."""
