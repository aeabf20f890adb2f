/* Filling tens of megabytes 4 KB at a time spends a tenth of a conversion in page faults. */
#pragma once

/* Asks for huge pages, if this block from malloc is large. Call it again after realloc. */
void prefer_huge_pages(void *block);
