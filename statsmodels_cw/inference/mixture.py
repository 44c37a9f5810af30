MixtureCovariance = None
