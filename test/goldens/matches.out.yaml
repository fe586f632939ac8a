# Predicates, in the order in which Istio tries routes
WasmPlugin shop/kuadrant-gw actionSets:
  - on: grpc.a.com && request.url_path == '/shop.Toys/List'
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.startsWith('/shop.Toys/')
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.matches('^/[^/]+/Get$')
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.matches('^/shop.*/.*$')
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.matches('^/[^/]+/Get.*$')
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com
    count:
      - shop/web limit.l__9fa3d589
  - on: "*.a.com && request.url_path.startsWith('/')"
    count:
      - shop/wild limit.l__9fa3d589
  - on: a.com && request.url_path == '/x'
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/longer')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.method == 'GET' && request.url_path.startsWith('/a')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/a') && request.headers.exists(h, h.lowerAscii() == 'x-a' && request.headers[h] == 'it\'s') && request.headers.exists(h, h.lowerAscii() == 'b' && request.headers[h] == 'c')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/a') && request.headers.exists(h, h.lowerAscii() == 'tier' && request.headers[h].matches('^(?:go.*)$'))
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/a') && request.query != null && request.query.matches('(^|&)(?:q|%71)=(?:a|%61)(?:[ +]|%20)(?:b|%62)(&|$)')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/a') && request.query != null && request.query.matches('(^|&)(?:v|%76)=(?:\\d+)(&|$)')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/a')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.matches('/v\\d+/.*')
    count:
      - shop/web limit.l__9fa3d589
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/any limit.l__9fa3d589
