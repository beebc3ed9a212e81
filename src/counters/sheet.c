#include "counters/sheet.h"

static void page_unref(struct sheet_page *page)
{
	if (page && g_atomic_ref_count_dec(&page->references))
		g_free(page);
}

static void drop_column(struct sheet *sheet, unsigned plane, enum counter counter)
{
	struct sheet_page **column = g_steal_pointer(&sheet->columns[plane][counter]);

	for (uint32_t page = 0; column && page < sheet->page_count; page++)
		page_unref(column[page]);
	g_free(column);
}

void sheet_share_column(struct sheet *sheet, const struct sheet *from, unsigned plane,
			enum counter counter)
{
	struct sheet_page **column = from->columns[plane][counter];

	drop_column(sheet, plane, counter);
	if (!column)
		return;
	sheet->columns[plane][counter] = g_new0(struct sheet_page *, sheet->page_count);
	for (uint32_t page = 0; page < MIN(sheet->page_count, from->page_count); page++) {
		if (column[page])
			g_atomic_ref_count_inc(&column[page]->references);
		sheet->columns[plane][counter][page] = column[page];
	}
}

void sheet_copy(struct sheet *copy, const struct sheet *sheet, uint32_t port_count)
{
	*copy = (struct sheet){ port_count / SHEET_PAGE_PORTS + 1 };
	sheet_each_column(plane, counter)
		sheet_share_column(copy, sheet, plane, counter);
}

void sheet_clear(struct sheet *sheet)
{
	sheet_each_column(plane, counter)
		drop_column(sheet, plane, counter);
}

void sheet_set(struct sheet *sheet, port_id port, unsigned plane, enum counter counter,
	       uint64_t value)
{
	if (sheet_get(sheet, port, plane, counter) == value)
		return;
	g_assert(port / SHEET_PAGE_PORTS < sheet->page_count);
	if (!sheet->columns[plane][counter])
		sheet->columns[plane][counter] = g_new0(struct sheet_page *, sheet->page_count);

	struct sheet_page **place = &sheet->columns[plane][counter][port / SHEET_PAGE_PORTS];

	if (!*place || !g_atomic_ref_count_compare(&(*place)->references, 1)) {
		struct sheet_page *own = g_new0(struct sheet_page, 1);

		g_atomic_ref_count_init(&own->references);
		if (*place)
			memcpy(own->values, (*place)->values, sizeof own->values);
		page_unref(*place);
		*place = own;
	}
	(*place)->values[port % SHEET_PAGE_PORTS] = value;
}

size_t sheet_bytes(const struct sheet *sheet)
{
	size_t pages = 0;

	sheet_each_column(plane, counter)
		for (uint32_t page = 0; sheet->columns[plane][counter] && page < sheet->page_count;
		     page++)
			pages += sheet->columns[plane][counter][page] != NULL;
	return pages * sizeof(struct sheet_page);
}
