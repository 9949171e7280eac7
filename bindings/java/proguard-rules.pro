# native.c finds these by name.
-keep class ocellus.OcellusException { <init>(...); }
-keep class ocellus.Tensor { <init>(...); }
