"""A first tour: ``python -m statsmodels_cw``."""

from . import clusterwise_pls, datasets


def main() -> None:
    """Fit the cigarettes data and the paper's simulation, and predict."""
    print("1. Cigarettes: are there two kinds?\n")
    cigarettes = datasets.load_cigarettes()
    formula = "CO ~ TAR + NICOTINE + WEIGHT"
    res = clusterwise_pls(formula, cigarettes, n_clusters=2, n_components=1).fit()
    print(res.summary())

    print("\n\n2. The paper's simulation: two opposite laws, all choices automatic\n")
    data = datasets.simulate(case=1)
    train, new = data.iloc[:-4], data.iloc[-4:]
    res = clusterwise_pls("y ~ .", train).fit()
    print(res.summary())

    print("\nPredictions for four rows that the fit has not seen:\n")
    frame = res.get_prediction(new).summary_frame()
    table = frame[["mean", "obs_ci_lower", "obs_ci_upper"]]
    print(table.assign(observed=new["y"], cluster=res.predict_cluster(new)).round(2))


if __name__ == "__main__":
    main()
