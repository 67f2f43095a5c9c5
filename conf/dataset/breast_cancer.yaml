# 569 tumours, 30 measurements, 2 classes
name: breast_cancer
