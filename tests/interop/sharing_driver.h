#pragma once

// The one layout besides the linear that sharing_driver.c imports: the last row comes first.
#define UPSIDE_DOWN_MODIFIER 0x0f00000000000007u
