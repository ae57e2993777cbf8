"""Model specifications, preprocessing, learners, predictors and calibration."""
