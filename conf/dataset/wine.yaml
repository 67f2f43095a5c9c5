# 178 wines, 13 measurements, 3 cultivars
name: wine
