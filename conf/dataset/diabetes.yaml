# 442 patients, 10 measurements, one number to predict
name: diabetes
