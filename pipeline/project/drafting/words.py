"""What the names of files and columns suggest, in English and Chinese."""

import re
import unicodedata


class Words:
    """A test of whether a name contains one of some words.

    The words are regular expressions, with spaces between them. English ones match whole words
    or their plurals, and Chinese ones match anywhere.
    """

    def __init__(self, english: str, chinese: str = "") -> None:
        any_english = "|".join(english.split())
        whole_word = rf"(?<![a-z])(?:{any_english})s?(?![a-z])"
        self._pattern = re.compile("|".join([whole_word, *chinese.split()]))

    def __call__(self, name: str) -> bool:
        """Tell whether the name has one of the words. "LandUse" counts as "land use"."""
        plain = unicodedata.normalize("NFKC", name)
        spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain)
        return self._pattern.search(spaced.casefold()) is not None


# Rasters.
DEM = Words(
    r"(?:g|nasa|fab)?dem dtm elev elevation height altitude alt srtm\w* relief hgt lidar topo\w*"
    " aster alos aw3d ned dgm mnt mdt",
    "高程 地形 海拔 標高",
)
# The others are less sure: trees have heights too, and a satellite has many products.
PLAINLY_DEM = Words(r"(?:g|nasa|fab)?dem dtm elev elevation altitude srtm\w*", "高程 海拔 標高")
DERIVED = Words("slope aspect curvature twi flow diff difference dod canopy", "坡度 坡向 差 指數")
PICTURE = Words(r"hillshade shaded? ortho\w* photo rgb dsm", "陰影 正射 影像 航照")
FEET = Words("ft feet foot", "英尺")
CENTIMETRES = Words(r"(?<!\d)cm centimet(?:re|er)", r"(?<!\d)公分")  # "50cm" is a cell size.
DECIMETRES = Words("dm decimet(?:re|er)")

# What a layer is of.
WATERSHED = Words("watershed catchment basin", "集水[區区] 流域")
SUB_WATERSHED = Words("sub.?(?:watershed|catchment|basin)", "[子次]集水[區区] [子次]流域 集水分區")
BOUNDARY = Words("boundary boundaries outline aoi study.?area", "範圍 范围 邊界 边界 研究區")
NOT_EXACT = Words(
    r"buf\w* bbox box extent envelope frame clip\w* mask old", "緩衝 環域 外擴 圖框 舊"
)
OFFICIAL = Words(r"county town\w* village admin\w*", "縣 鄉 村里 行政")
ROAD = Words("road highway freeway street", "道路 公路 路網 國道 林道 農路")
RIVER = Words("river stream creek channel", "河 溪 水系")
WATER = Words("water waterbody lake reservoir pond", "水庫 水體 水域 湖")
CONTOUR = Words("contour", "等高線")
RAIN = Words(r"rain\w* gauge gage precip\w*", "雨 降水")
RAIN_AMOUNT = Words(r"rain\w* precip\w* prcp annual mean map total value mm in", "雨 降水 年 平均")
STATION = Words("station gauge gage stno", "站")
SOIL = Words("soil", "土壤")
TEXTURE = Words("sand silt clay", "砂粒 坋粒 黏粒")
QUANTITY = Words(
    "ndvi evi lai sand silt clay percent pct slope twi fraction fvc density index tree.?cover",
    "坡度 植生指 覆蓋[率度]",
)
CODES = Words(r"class(?:es|ified)? code zone categor\w+ grade", "分[級區類] 等級 代[碼號]")
PLANNED = Words("new planned proposed future scenario", "規劃 計畫道 擬")
CLASSES = Words(
    r"type soil.?type (?:land.?)?cover (?:land.?)?use lulc veg\w* litho\w* geol\w* rock texture",
    "類型 型態 類別 種類 土地利用 覆蓋 植被 地質 岩性 質地",
)

# Pin sites and field sheets.
PINS = Words("pin site plot", "[釘钉針樁] 測點 樣點 樣區")
RATE = Words(r"eros(?!ivit)\w* rate loss denudation lowering retreat", "[沖冲侵][蝕蚀] 流失 速率")
OTHER_RATE = Words(r"infiltration ignition evapo\w* runoff", "入滲 蒸發 逕流")
# What erosion leaves behind, or another model's estimate of it.
OUTCOME = Words(
    r"gully gullies rill landslide scar sediment\w* deposit\w* [rm]?usle predict\w* severity"
    r" susceptib\w* hazard risk",
    "崩塌 蝕溝 淤積 潛勢",
)
ERROR = Words(r"err error se sd std\w* var ci uncert\w* min max low high n count", "誤差 標準")
PIN = Words("pin nail", "[釘钉針樁]")
READING = Words("reading exposure exposed length", "讀數 出露")
UNIT = Words("unit", "[單单]位")
DATE = Words("date time ^(?:year|yr|month|day)$", "日期 時間 ^[年月日][份度]?$")

# Columns that are no measurements.
X = Words("x xcoord easting east lon long lng longitude", "[經经]度 橫[坐座]標 東距")
Y = Words("y ycoord northing north lat latitude", "[緯纬]度 縱[坐座]標 北距")
NAME = Words("name site station label", "名 [點站]號 測點 樣點 樣區 測站")
ID = Words(r"[fog]?id objectid \w*uid smpid no \w*key ^cat$ index \w+[_#]$", "[編编序代點站][號号]")
KEY = Words(r"\w+key")
SIZE = Words(r"\w*area\w* len leng length perimeter ha km acre hectare", "面[積积] 長度 [周週]長")
NOTE = Words("note remark comment source", "備註 說明 來源")
