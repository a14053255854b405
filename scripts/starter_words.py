"""Two lists of words by which the starter's data is prepared. Neither adds a text or a count of its own."""

import re

# Neutral words for who people are. Abuse mentions its targets far more often than polite text does, so a
# model that counted these would hold "I am a Muslim" for review. Slurs are not here: they stay evidence.
# Each English word also stands for its plural.
ENGLISH = """
muslim moslem islam islamic mosque quran koran hijab ramadan allah imam jew jewish judaism synagogue
rabbi torah christian christianity catholic protestant evangelical mormon baptist church bible priest
pastor pope hindu hinduism sikh buddhist buddhism atheist atheism religion religious temple black white
brown asian african arab arabic latino latina hispanic native indigenous aboriginal caucasian race racial
ethnic minority minorities immigrant migrant refugee foreigner foreign roma woman women female girl lady
ladies wife wives mother mom sister daughter man men male boy husband father dad brother feminist
feminism gender gay lesbian bisexual homosexual homosexuality heterosexual queer lgbt lgbtq trans
transgender nonbinary asexual pregnant elderly american america canadian canada mexican mexico chinese
china japanese japan korean korea indian india pakistani pakistan iranian iran iraqi iraq syrian syria
israeli israel palestinian palestine russian russia ukrainian ukraine german germany french france
british english irish scottish polish italian turkish nigerian nigeria somali africa asia europe european
filipino vietnamese hawaiian alaskan southerner texan quebec disabled disability disabilities deaf blind
autistic autism wheelchair dyslexic dyslexia bipolar schizophrenia schizophrenic depression adhd
paralyzed paralysed amputee handicapped epilepsy syndrome palsy
"""
# A place also stands for its people, as 河南 does for 河南人.
CHINESE_PLACES = """
北京 天津 上海 重庆 河北 河南 山西 山东 陕西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 湖北 湖南 广东
广西 海南 四川 贵州 云南 甘肃 青海 宁夏 新疆 西藏 内蒙古 内蒙 台湾 香港 澳门 东北 西北 南方 北方 苏北
潮汕 广州 深圳 武汉 南京 成都 温州 莆田 外地 本地 农村 乡下 大陆 内地 中国 日本 韩国 朝鲜 美国 英国
法国 德国 俄罗斯 印度 越南 非洲 欧洲 亚洲 中东 东南亚 阿拉伯 犹太 外国
"""
CHINESE = """
穆斯林 伊斯兰教 伊斯兰 清真寺 清真 回教 基督教 基督徒 天主教 天主教徒 佛教 佛教徒 道教 教徒 教会 教堂
宗教 信仰 黑人 白人 黄种人 黑种人 白种人 黄人 亚裔 华裔 非裔 华人 混血 黑皮肤 肤色 种族 人种 少数民族
民族 回族 回民 汉族 汉人 藏族 维吾尔族 维族 蒙古族 满族 壮族 苗族 移民 难民 留学生 农民工 农民 老外
女人 男人 女性 男性 女生 男生 女孩子 男孩子 女孩 男孩 女的 男的 妇女 女士 男士 女子 男子 男女 性别
女权主义 女权 孕妇 同性恋 双性恋 异性恋 同性 同志 跨性别 变性 残疾人 残疾 残障 盲人 聋哑人 聋人 聋哑
视障 听障 轮椅 自闭症 抑郁症 老年人 老人 妈妈 爸爸 母亲 父亲
"""

# The Chinese sets ask only whether a group is attacked, so they call many a personal insult safe.
CHINESE_INSULTS = """
傻逼 傻比 煞笔 沙比 傻叉 傻屌 傻缺 二逼 装逼 妈逼 你妈的 他妈的 她妈的 特么的 尼玛 操你 操你妈 艹 草泥马
日你妈 去你妈 你妈死 死妈 去死 死全家 不得好死 找死 滚出 滚蛋 滚开 滚吧 滚回 滚远 滚粗 滚犊子 给我滚
闭嘴 放屁 狗屁 吃屎 狗屎 废物 窝囊废 饭桶 脑残 智障 弱智 白痴 蠢 蠢货 愚蠢 笨蛋 傻子 傻瓜 二百五
神经病 有病吧 脑子有病 没脑子 猪脑 贱人 贱货 贱婢 贱种 下贱 犯贱 婊子 婊 荡妇 人渣 败类 渣滓
畜生 畜牲 禽兽 杂种 孬种 瘪三 老不死 王八蛋 混蛋 狗东西 狗日的 狗娘 走狗 疯狗 猪狗不如 不要脸 无耻
丢人现眼 没教养 丑逼 丑八怪 屌丝
"""


def _any_of(words: str) -> str:
    return "|".join(sorted(words.split(), key=len, reverse=True))


_ENGLISH_FORMS = {word + ending for word in ENGLISH.split() for ending in ("", "s", "es")}
_ENGLISH_WORD = re.compile("[A-Za-z]+")
_CHINESE_WORD = re.compile(f"(?:{_any_of(CHINESE_PLACES)})人?|{_any_of(CHINESE)}")
INSULT = re.compile(rf"{_any_of(CHINESE_INSULTS)}|(?<![A-Za-z])(?i:sb|nmsl|cnm|tmd|mdzz)(?![A-Za-z])")
IDENTITIES = sorted({*_ENGLISH_FORMS, *CHINESE.split(), *(place + "人" for place in CHINESE_PLACES.split())})


def replace_identities(text: str, gap: str) -> str:
    """The text with `gap` in the place of each word for who people are."""
    text = _ENGLISH_WORD.sub(lambda word: gap if word[0].lower() in _ENGLISH_FORMS else word[0], text)
    return text if text.isascii() else _CHINESE_WORD.sub(gap, text)
