/* What ends with a sealed chunk. */
#pragma once

enum chunk_end {
    END_OF_CHUNK,
    END_OF_FILE, /* one of a --loop */
    END_OF_RECORDING,
};
