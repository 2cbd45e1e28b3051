"""The sample database, in the shape that questions about it have, and with the words that people use for it."""

import calendar
import csv
import re

from agentlab import Tool, tool

MONTHS = " ".join(f"WHEN {number} THEN '{calendar.month_name[number]}'" for number in range(1, 13))
# The join is made already, and text is compared without regard to case. A small model gets both wrong.
VIEWS = f"""WITH orders AS (
    SELECT o.id, product_id, name COLLATE NOCASE AS name, category COLLATE NOCASE AS category, price, quantity,
        price * quantity AS revenue, city COLLATE NOCASE AS city, ordered_on,
        CAST(strftime('%Y', ordered_on) AS INTEGER) AS year,
        CASE strftime('%m', ordered_on) + 0 {MONTHS} END AS month
    FROM main.orders AS o JOIN main.products AS p ON p.id = product_id
), products AS (
    SELECT p.name COLLATE NOCASE AS name, p.category COLLATE NOCASE AS category, p.price, stock,
        p.price * stock AS stock_value, IFNULL(SUM(quantity), 0) AS quantity, TOTAL(revenue) AS revenue
    FROM main.products AS p LEFT JOIN orders ON p.id = product_id GROUP BY p.id
)"""
LABELS = {"name": "products", "category": "products", "city": "orders", "month": "orders"}
# A glossary, as any database's users would keep one: other words for its tables and columns, and its values in Chinese.
TERMS = {
    "products": "product item shop database 商品 产品 店 数据库",
    "orders": "order ordered customer bought sold sell selling sale 订单 下单 订购 卖出 售出 销量",
    "price": "price priced cost charge buy pay quote expensive priciest cheap cheapest cheaper "
    "价钱 售价 价格 单价 多少钱 贵 便宜",
    "stock": "stock stocked inventory shelves warehouse sold-out 库存 存货 缺货 还剩 卖完",
    "stock_value": "worth value valued 价值 货值",
    "ordered_on": "date earliest latest recent newest oldest 日期 最早 最晚 最近 哪天",
    "category": "category categories 类别 分类",
    "quantity": "quantity unit 多少件 几件 数量",
    "revenue": "revenue turnover earned 收入 销售额 营业额 金额",
}
CHINESE = {  # patterns
    "Keyboard": "键盘", "Monitor": "显示器", "Headphones": "耳机", "Desk": "桌", "Chair": "椅", "Notebook": "笔记本",
    "Pen": "(?<![几少0-9])笔(?![记订])", "Teapot": "茶壶", "electronics": "电子", "furniture": "家具",
    "stationery": "文具", "kitchen": "厨", "Paris": "巴黎", "Beijing": "北京", "London": "伦敦", "Tokyo": "东京",
    "Shanghai": "上海", "Oslo": "奥斯陆",
} | {calendar.month_name[number]: rf"(?<!\d){number} ?月" for number in range(1, 13)}  # fmt: skip


class Shop:
    def __init__(self, query: Tool) -> None:
        self._query = query.function
        self.tool = tool(self.query_database, permission=query.permission)
        listed = " UNION ".join(f"SELECT '{column}', {column} FROM {table}" for column, table in LABELS.items())
        self._values = list(csv.reader(self.query_database(listed).splitlines()))[1:]

    def query_database(self, sql: str) -> str:
        """Run a read-only SQL query on the shop's products and orders."""
        return str(self._query(f"{VIEWS} {sql}"))

    def values_in(self, text: str) -> list[tuple[str, str]]:
        """The values that the text mentions, each with its column and as the database spells it."""
        return [
            (column, value)
            for column, value in self._values
            if _has(text, value.removesuffix("s")) or (value in CHINESE and re.search(CHINESE[value], text))
        ]

    def respelt(self, sql: str) -> str:
        """With each value in its own column. The model looks for a desk among the categories."""

        def mended(comparison: re.Match[str]) -> str:
            named = self.values_in(comparison[1])
            return "{} = '{}'".format(*named[0]) if len(named) == 1 else comparison[0]

        return re.sub(rf"\b(?:{'|'.join(LABELS)}) *= *('[^']*')", mended, sql)

    def terms_in(self, text: str) -> list[str]:
        return [term for term, words in TERMS.items() if any(_has(text, word) for word in words.split())]


def _has(text: str, word: str) -> bool:
    parts = "[- ]".join(map(re.escape, word.split("-")))
    whole_word = rf"(?<![a-z]){parts}s?(?![a-z])"
    return bool(re.search(whole_word, text, re.IGNORECASE)) if word.isascii() else word in text


def rows_of(result: str) -> list[dict[str, str]]:
    return [] if result.endswith("(no rows)") else list(csv.DictReader(result.splitlines()))
