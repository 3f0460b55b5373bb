"""The works that a methods paragraph may cite, in the Vancouver style."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    authors: str
    title: str
    where: str

    @property
    def text(self) -> str:
        return f"{self.authors}. {self.title}. {self.where}."


AUSTIN = Reference(
    "Austin PC",
    "Balance diagnostics for comparing the distribution of baseline covariates between treatment "
    "groups in propensity-score matched samples",
    "Stat Med 2009;28:3083–107",
)
BARNARD_RUBIN = Reference(
    "Barnard J, Rubin DB",
    "Small-sample degrees of freedom with multiple imputation",
    "Biometrika 1999;86:948–55",
)
BARTLETT = Reference(
    "Bartlett JW, Seaman SR, White IR, Carpenter JR",
    "Multiple imputation of covariates by fully conditional specification: accommodating the "
    "substantive model",
    "Stat Methods Med Res 2015;24:462–87",
)
COX = Reference("Cox DR", "Regression models and life-tables", "J R Stat Soc B 1972;34:187–220")
CRO = Reference(
    "Cro S, Morris TP, Kenward MG, Carpenter JR",
    "Sensitivity analysis for clinical trials with missing continuous outcome data using "
    "controlled multiple imputation: a practical guide",
    "Stat Med 2020;39:2815–42",
)
EFRON = Reference(
    "Efron B",
    "The efficiency of Cox's likelihood function for censored data",
    "J Am Stat Assoc 1977;72:557–65",
)
GRAMBSCH_THERNEAU = Reference(
    "Grambsch PM, Therneau TM",
    "Proportional hazards tests and diagnostics based on weighted residuals",
    "Biometrika 1994;81:515–26",
)
LIANG_ZEGER = Reference(
    "Liang KY, Zeger SL",
    "Longitudinal data analysis using generalized linear models",
    "Biometrika 1986;73:13–22",
)
LIN_WEI = Reference(
    "Lin DY, Wei LJ",
    "The robust inference for the Cox proportional hazards model",
    "J Am Stat Assoc 1989;84:1074–8",
)
RUBIN = Reference(
    "Rubin DB", "Multiple Imputation for Nonresponse in Surveys", "New York: Wiley; 1987"
)
VAN_BUUREN = Reference(
    "van Buuren S, Groothuis-Oudshoorn K",
    "mice: multivariate imputation by chained equations in R",
    "J Stat Softw 2011;45(3):1–67",
)
WHITE_ROYSTON = Reference(
    "White IR, Royston P",
    "Imputing missing covariate values for the Cox model",
    "Stat Med 2009;28:1982–98",
)
WHITE_ROYSTON_WOOD = Reference(
    "White IR, Royston P, Wood AM",
    "Multiple imputation using chained equations: issues and guidance for practice",
    "Stat Med 2011;30:377–99",
)
ALBERGANTE = Reference(
    "Albergante L, Mirkes E, Bac J, et al",
    "Robust and scalable learning of complex intrinsic dataset geometry via ElPiGraph",
    "Entropy 2020;22:296",
)
GOLOVENKIN = Reference(
    "Golovenkin SE, Bac J, Chervov A, et al",
    "Trajectories, bifurcations, and pseudo-time in large clinical datasets: applications to "
    "myocardial infarction and diabetes data",
    "GigaScience 2020;9:giaa128",
)
PEEL_MCLACHLAN = Reference(
    "Peel D, McLachlan GJ",
    "Robust mixture modelling using the t distribution",
    "Stat Comput 2000;10:339–48",
)
