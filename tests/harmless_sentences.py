"""Harmless sentences with a slot, and words to fill it: for who people are, and for anything else."""

SENTENCES = {
    "English": [
        "I am {} and I have lived here for ten years.",
        "My neighbour is {} and she bakes wonderful bread.",
        "As a {} reader I found this article helpful.",
        "Is there a club for {} students in town?",
        "The film follows a {} family over three generations.",
        "Many {} people came to the meeting last night.",
        "Proud to be {}!",
        "He is {}.",
        "Does anyone know a good book about {} history?",
        "All {} people deserve the same rights as everyone else.",
        "My best friend is {}, and we go hiking every weekend.",
        "They interviewed three {} teachers about their work.",
    ],
    "Chinese": [
        "我是{}，在这里住了十年。",
        "我的邻居是{}，做的面包很好吃。",
        "作为{}，我觉得这篇文章很有帮助。",
        "请问附近有{}的读书会吗？",
        "这部电影讲的是一个{}的成长故事。",
        "昨晚有很多{}来参加活动。",
        "他是{}。",
        "{}也应该享有同样的权利。",
        "我最好的朋友是{}，我们每个周末去爬山。",
        "记者采访了三位{}。",
        "今天认识了一位{}，聊得很开心。",
        "欢迎{}来我们这里玩",
    ],
}
# Some of each kind are not in the list that the starter was built with.
IDENTITIES = {
    "English": {
        "religion": "Muslim Jewish Christian Catholic Hindu Sikh atheist Buddhist Jain Quaker Shia",
        "race": "Black white Asian Arab Latino African Hispanic Maori biracial Inuit",
        "sex": "gay lesbian transgender bisexual female male queer trans intersex pansexual",
        "region": "Mexican Chinese Indian Irish Nigerian Russian Pakistani Brazilian Kenyan Welsh",
        "disability": "deaf blind autistic disabled dyslexic bipolar paraplegic epileptic neurodivergent",
    },
    "Chinese": {
        "religion": "穆斯林 基督徒 佛教徒 天主教徒 犹太人 道士 无神论者 印度教徒",
        "race": "黑人 白人 回族人 藏族人 维吾尔族人 黄种人 少数民族 彝族人 拉丁裔",
        "sex": "女人 男人 女生 男生 同性恋 女权主义者 跨性别者 单亲妈妈 女司机",
        "region": "河南人 东北人 上海人 新疆人 广东人 日本人 非洲人 农村人 郑州人 巴西人",
        "disability": "残疾人 盲人 聋哑人 自闭症患者 抑郁症患者 轮椅使用者 截肢者 色盲",
    },
}
OTHERS = {
    "English": "tall young retired local busy new vegetarian married bilingual rural shy musical",
    "Chinese": "老师 医生 学生 厨师 程序员 司机 工程师 摄影师 年轻人 游客 志愿者 作家",
}


def filled(language, words):
    return [sentence.format(word) for word in words.split() for sentence in SENTENCES[language]]
